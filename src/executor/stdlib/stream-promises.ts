import Stream from "node:stream";

export const { finished, pipeline } = Stream.promises;
