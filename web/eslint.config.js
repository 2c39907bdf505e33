import js from "@eslint/js";
import typescript from "typescript-eslint";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default typescript.config({
  files: ["**/*.ts"],
  extends: [js.configs.recommended, typescript.configs.strictTypeChecked],
  languageOptions: { parserOptions: { project: true, tsconfigRootDir: process.cwd() } },
  rules: {
    eqeqeq: "error",
    "max-len": ["error", { code: 100 }],
    "no-restricted-properties": [
      "error",
      ...MARKUP.map((property) => ({ property, message: "A profile's text is never markup." })),
    ],
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
