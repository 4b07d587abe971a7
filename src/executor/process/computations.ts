/** Answers a step's requests to compute. Each group of services is loaded on first use, and answers at once from then on. */
let general: typeof import("./services.ts") | undefined;
let streams: typeof import("./stream-services.ts") | undefined;

const STREAMS = "streams/";

export function computeService(service: string, payload: string): string | Promise<string> {
  if (service.startsWith(STREAMS)) {
    if (streams) return streams.computeForStreams(service.slice(STREAMS.length), payload);
    return import("./stream-services.ts").then((loaded) => {
      streams = loaded;
      return computeService(service, payload);
    });
  }
  if (general) return general.compute(service, payload);
  return import("./services.ts").then((loaded) => {
    general = loaded;
    return computeService(service, payload);
  });
}

/** Drops the ciphers and compressors that steps have left half used. */
export function forgetComputations(): void {
  general?.forgetCiphers();
  streams?.forgetEngines();
}
