/** Works on a notebook in JupyterLab's page, through the commands that its menus and keys run. */
import { randomUUID } from "node:crypto";
import { onTestFinished, vi } from "vitest";
import { writeTree } from "../../support/project.ts";
import { PATIENCE } from "./lab.ts";

const KERNELSPEC = { name: "esg", display_name: "esg", language: "typescript" };

/** With `sources`, a saved notebook of those cells. Without, a new one as from the launcher. */
export async function openNotebook(lab, sources?: string[]) {
  const { page } = lab;
  const command = (id, args = {}) =>
    page.evaluate(([id, args]) => jupyterapp.commands.execute(id, args).then(() => {}), [id, args]);
  /** For a command that waits for a dialog or a cell. */
  const begin = (id) => page.evaluate((id) => void jupyterapp.commands.execute(id), id);
  const untilIdle = () =>
    page.waitForFunction(() => {
      const { sessionContext, content } = jupyterapp.shell.currentWidget ?? {};
      const kernel = sessionContext?.session?.kernel;
      const isRunning = content?.widgets.some(({ model }) => model.executionState === "running");
      return kernel?.connectionStatus === "connected" && kernel.status === "idle" && !isRunning;
    });
  const open = (path) => command("docmanager:open", { path }).then(untilIdle);
  const pathOf = () => page.evaluate(() => jupyterapp.shell.currentWidget.context.path);
  const select = (at) =>
    page.evaluate((at) => {
      jupyterapp.shell.currentWidget.content.activeCellIndex = at;
    }, at);
  const cell = (at) => page.locator(".jp-NotebookPanel:visible .jp-CodeCell").nth(at);
  const accept = () => page.locator(".jp-Dialog .jp-mod-accept").click();

  if (sources) {
    const blank = { cell_type: "code", metadata: {}, outputs: [], execution_count: null };
    const cells = sources.map((source) => ({ ...blank, id: randomUUID(), source }));
    const path = `${randomUUID().slice(0, 8)}.ipynb`;
    writeTree(lab.root, { [path]: { nbformat: 4, nbformat_minor: 5, metadata: { kernelspec: KERNELSPEC }, cells } });
    await open(path);
  } else await command("notebook:create-new", { kernelName: "esg", cwd: "" }).then(untilIdle);
  onTestFinished(() =>
    page.evaluate(async () => {
      for (const widget of [...jupyterapp.shell.widgets("main")]) if (widget.context) widget.dispose();
      await jupyterapp.serviceManager.sessions.shutdownAll();
    }),
  );

  const notebook = {
    cell,
    command,
    begin,
    select,
    untilIdle,
    async type(at, code) {
      await select(at);
      await cell(at).locator(".cm-content").fill(code);
    },
    async insertBelow(at, code) {
      await select(at);
      await command("notebook:insert-cell-below");
      await notebook.type(at + 1, code);
    },
    async run(at) {
      await select(at);
      await command("notebook:run-cell");
      await untilIdle();
    },
    runAll: () => command("notebook:run-all-cells").then(untilIdle),
    async restartAndRunAll() {
      const finished = command("notebook:restart-run-all");
      await accept();
      await finished;
      await untilIdle();
    },
    save: () => page.evaluate(() => jupyterapp.shell.currentWidget.context.save()),
    /** JupyterLab asks for a name when a new notebook is first saved. */
    async saveAs(name) {
      await begin("docmanager:save");
      await page.locator(".jp-Dialog input[type=text], .jp-Dialog input:not([type])").fill(name);
      await accept();
      await vi.waitUntil(async () => (await pathOf()) === name, PATIENCE);
    },
    async reload() {
      const path = await pathOf();
      await lab.load();
      await open(path);
    },
    /** All that the page shows under a cell. */
    output: (at) => cell(at).locator(".jp-OutputArea").innerText(),
  };
  return notebook;
}
