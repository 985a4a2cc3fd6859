"""The report in a notebook's output, in Chromium."""

import os
import shutil

from playwright.sync_api import expect, sync_playwright

import profconv
from support import make

HOSTILE = '"></iframe><script>document.title="taken"</script>'


def test_the_report_works_in_its_frame_and_cannot_reach_the_notebook():
    profile = profconv.read(f"main;parse 30\nmain;{HOSTILE} 10\n".encode())
    notebook = make("notebook.html", f"<meta charset=utf-8><title>notebook</title>{profile._repr_html_()}")
    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        errors = []
        page.on("pageerror", errors.append)
        expect.set_options(timeout=30_000)
        page.goto(notebook.resolve().as_uri())
        report = page.frame_locator("iframe")

        report.locator("a[data-view=table]").click()
        expect(report.get_by_role("link", name=HOSTILE).first).to_be_visible()
        report.get_by_role("link", name="parse").first.click()
        expect(report.get_by_role("heading", name="parse")).to_be_visible()

        frame = page.frames[1]
        assert frame.url.startswith("about:srcdoc")
        reach = "() => { try { return parent.document.title } catch (error) { return error.name } }"
        assert frame.evaluate(reach) == "SecurityError"
        assert (page.title(), errors) == ("notebook", [])
