import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { copyWorkspace } from "../../src/store/copy.ts";
import { openStore } from "../../src/store/open.ts";
import { folder } from "../support/effects.ts";
import { checkUpgrade, RELEASED_STORE } from "../support/released-store.ts";
import { startPostgres } from "./support/postgres.ts";

test("the documents of a released workspace repeat none of their calls on PostgreSQL", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const path = join(folder(), "store.db");
  copyFileSync(RELEASED_STORE, path);
  // A copy takes documents as they are, so the journal arrives as the release wrote it.
  const [from, to] = [await openStore(path), await openStore(postgres.url)];
  await copyWorkspace(from, to);
  await Promise.all([from.close(), to.close()]);
  await checkUpgrade(postgres.url);
});
