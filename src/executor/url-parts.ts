/** The settable parts of a URL, which the sandbox's `URL` and the service behind it must agree on. */
export const URL_PARTS = [
  "href",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;
