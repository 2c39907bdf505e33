import js from "@eslint/js";
import typescript from "typescript-eslint";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];
const NO_MARKUP = [
  "error",
  ...MARKUP.map((property) => ({ property, message: "A profile's text is never markup." })),
];

const viewer = {
  files: ["**/*.ts"],
  extends: [js.configs.recommended, typescript.configs.strictTypeChecked],
  languageOptions: { parserOptions: { project: true, tsconfigRootDir: process.cwd() } },
  rules: {
    eqeqeq: "error",
    "max-len": ["error", { code: 100 }],
    "no-restricted-properties": NO_MARKUP,
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
};

// The script of the SVG flame graph, and the programs that tests and benchmarks give to node.
const plainScripts = {
  files: ["**/*.js"],
  extends: [js.configs.recommended],
  languageOptions: { globals: { console: false, document: false, process: false, window: false } },
  rules: { eqeqeq: "error", "no-restricted-properties": NO_MARKUP },
};

export default typescript.config(viewer, plainScripts);
