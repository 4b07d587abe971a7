/** The executable's bundle cannot use `import()`, so scripts/build-cli.ts puts the launcher's in the place of this file. */
export const importUrl = (url: string): Promise<Record<string, unknown>> => import(url);
