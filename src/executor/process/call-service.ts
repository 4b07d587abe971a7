export type ServiceAnswer = { value: unknown } | { error: { name: string; message: string; code?: unknown } };

const succeed = (value: unknown): string => JSON.stringify({ value });

function fail(error: unknown): string {
  const { name, message, code } = error as NodeJS.ErrnoException;
  return JSON.stringify({ error: { name, message, code } });
}

/** `payload` is a JSON array of arguments, and the result a `ServiceAnswer` as JSON. Never throws or rejects. */
export function callService(services: object, service: string, payload: string): string | Promise<string> {
  try {
    if (!Object.hasOwn(services, service)) throw new TypeError("There is no such service");
    const value: unknown = Reflect.apply(Reflect.get(services, service), undefined, JSON.parse(payload));
    return value instanceof Promise ? value.then(succeed).catch(fail) : succeed(value);
  } catch (error) {
    return fail(error);
  }
}
