// `npm run lint` starts eslint in the repository's root, so the patterns are relative to that.
import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  {
    files: ["src/formats/html/page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "A profile's text must stay text." })),
      ],
    },
  },
  { files: ["interop/browser/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["benches/peers/*.mjs", "tests/page/*.mjs"], languageOptions: { globals: globals.node } },
];
