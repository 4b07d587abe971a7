import type { ParserOptions } from "@babel/parser";

/** How Babel reads step code: as a sloppy script that may also await, import and export. */
export const STEP_SYNTAX: ParserOptions = {
  sourceType: "script",
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowUndeclaredExports: true,
  attachComment: false,
  errorRecovery: true,
};
