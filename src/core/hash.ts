import { hash } from "node:crypto";

/** 132 bits of SHA-256: short enough to repeat in every record, long enough that step code cannot find a collision by chance. */
export function hashOf(content: string | Uint8Array): string {
  return hash("sha256", content, "base64url").slice(0, 22);
}
