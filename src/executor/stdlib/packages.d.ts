// These packages have the names of Node's own modules, so the library imports them by file.
declare module "buffer/index.js" {
  const implementation: { Buffer: unknown };
  export default implementation;
}

declare module "events/events.js" {
  export { EventEmitter as default } from "node:events";
}
