/** Said where an app's bundler has taken esg's code away from its files. */
export const BUNDLED_MESSAGE =
  "esg cannot run from inside an app's bundle, as its sandbox is a program of its own. " +
  "Mark the package esg as external (in esbuild: --external:esg), and install it beside the bundle.";
