import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    // Guests may be as old as Node 18.
    languageOptions: { ecmaVersion: 2022, globals: globals.node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
