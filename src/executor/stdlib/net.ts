import { native } from "./native.ts";

export function isIP(input: unknown): number {
  return native("ipVersion", `${input}`);
}

export function isIPv4(input: unknown): boolean {
  return isIP(input) === 4;
}

export function isIPv6(input: unknown): boolean {
  return isIP(input) === 6;
}
