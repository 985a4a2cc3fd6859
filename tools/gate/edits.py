"""The changes that a commit might make to a library, applied to a copy of its source."""

from __future__ import annotations

import ast
import copy
import re
from pathlib import Path


def find(tree: ast.Module, name: str) -> ast.FunctionDef:
    """The last function of this name, since overloads stand before the one that runs."""
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == name][-1]


def parameters(function: ast.FunctionDef) -> str:
    named = "".join(f"{parameter.arg}, " for parameter in function.args.args)
    return named + (f"*{function.args.vararg.arg}, " if function.args.vararg else "")


def comment(file: Path) -> None:
    """Moves every function down by three lines."""
    file.write_text("# A new comment,\n# which changes\n# nothing.\n" + file.read_text())


def rename(library: Path, name: str) -> None:
    for file in library.rglob("*.py"):
        file.write_text(re.sub(rf"\b{name}\b", "under_another_name", file.read_text()))


def move(file: Path, name: str) -> None:
    """Puts a function into a file of its own, from which it is loaded where it stood."""
    tree = ast.parse(file.read_text())
    function = find(tree, name)
    home = file.with_name("moved_here.py")
    home.write_text("from __future__ import annotations\n" + ast.unparse(function))
    loader = f"exec(compile(open({str(home)!r}).read(), {str(home)!r}, 'exec'), globals(), locals())"
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef) and function in node.body:
            node.body[node.body.index(function)] = ast.parse(loader).body[0]
    file.write_text(ast.unparse(tree))


def extract(file: Path, name: str) -> None:
    """Puts a function's body into a new function, which it calls."""
    tree = ast.parse(file.read_text())
    function = find(tree, name)
    helper = find(ast.parse(f"def extracted_part({parameters(function)}): pass"), "extracted_part")
    helper.body = function.body
    function.body = ast.parse(f"return extracted_part({parameters(function)})").body
    first = next(at for at, node in enumerate(tree.body) if isinstance(node, ast.FunctionDef | ast.ClassDef))
    tree.body.insert(first, helper)
    file.write_text(ast.unparse(tree))


class DiscardResult(ast.NodeTransformer):
    """Turns `return x` into `x; raise StopIteration`."""

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        return [ast.Expr(node.value or ast.Constant(None)), *ast.parse("raise StopIteration").body]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        return node


def slow_down(file: Path, name: str) -> None:
    """Has a function without side effects do its work twice."""
    tree = ast.parse(file.read_text())
    function = find(tree, name)
    names = parameters(function)
    rehearsal = ast.parse(f"saved = {names}\ntry: pass\nexcept StopIteration: pass\n{names} = saved").body
    attempt = rehearsal[1]
    assert isinstance(attempt, ast.Try)
    attempt.body = DiscardResult().visit(ast.Module(copy.deepcopy(function.body), [])).body
    function.body = rehearsal + function.body
    file.write_text(ast.unparse(tree))
