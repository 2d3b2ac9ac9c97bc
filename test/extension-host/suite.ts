// Runs inside VS Code's extension host, started by test/editor/extension-host.test.ts.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import { peekJson } from "../../src/platform/files";
import { StateFolder } from "../../src/platform/state-folder";
import { hubRequests } from "../../src/protocol/messages";
import { Peer } from "../../src/protocol/peer";
import { until } from "../support/until";

const project = vscode.workspace.workspaceFolders[0].uri.fsPath;
const extension = vscode.extensions.getExtension("handbell.handbell");
const run = (name: string, ...args) => vscode.commands.executeCommand(`handbell.${name}`, ...args);
const diagnosticsOf = (path: string) =>
  vscode.languages.getDiagnostics(vscode.Uri.file(join(project, path))).filter(({ source }) => source === "Handbell");
const write = (path: string, text: string) => {
  mkdirSync(dirname(join(project, path)), { recursive: true });
  writeFileSync(join(project, path), text);
};
const open = (path: string) => vscode.window.showTextDocument(vscode.Uri.file(join(project, path)), { preview: false });

const state = new StateFolder(join(homedir(), ".handbell"));

async function ask(method: string, params: object) {
  const hub = await Peer.connect(state.socket("hub"));
  await hub.request("hello", { env: {}, pid: process.pid });
  return hub.request(method, params).finally(() => hub.close());
}

describe("Handbell in the extension host", () => {
  let api;
  before(async () => {
    api = await extension.activate();
  });

  it("registers every command that it declares, and no other", async () => {
    const registered = (await vscode.commands.getCommands()).filter((id) =>
      /^handbell\.(?!\w+\.(focus|open|remove|reset|toggle))/.test(id),
    );
    assert.deepEqual(
      registered.sort(),
      extension.packageJSON.contributes.commands.map(({ command }) => command).sort(),
    );
  });

  it("shows a rule on an open file, linked to its line, and follows the rule file", async () => {
    await open("src/cart.ts");
    const [rule] = await until(
      "the rule",
      () => diagnosticsOf("src/cart.ts").length > 0 && diagnosticsOf("src/cart.ts"),
    );
    assert.deepEqual(
      [rule.severity, rule.code.target.fsPath, rule.code.target.fragment],
      [vscode.DiagnosticSeverity.Information, join(project, "AGENTS.yaml"), "L2"],
    );

    const editor = await open("AGENTS.yaml");
    await editor.edit((edit) => edit.replace(editor.document.lineAt(1).range, "  - content: Changed."));
    await editor.document.save();

    await until("the changed rule", () => diagnosticsOf("src/cart.ts")[0]?.message === "Changed.");
    await vscode.commands.executeCommand("workbench.action.closeAllEditors");
    await until("the rule to go with the file", () => diagnosticsOf("src/cart.ts").length === 0);
  });

  it("leaves a file's diagnostics alone while they stay the same", async () => {
    write("src/other.ts", "");
    await open("src/cart.ts");
    const shown = await until("the rule", () => diagnosticsOf("src/cart.ts")[0]);

    await open("src/other.ts");

    await until("the other file's rule", () => diagnosticsOf("src/other.ts")[0]);
    assert.equal(diagnosticsOf("src/cart.ts")[0], shown);
    await vscode.commands.executeCommand("workbench.action.closeAllEditors");
  });

  it("shows a definition's mistake on its line once it is saved", async () => {
    write(".handbell/agents/bad.md", "---\ndescription: Bad\n---\n");
    const editor = await open(".handbell/agents/bad.md");
    await editor.edit((edit) => edit.insert(new vscode.Position(2, 0), "maxDepth: deep\n"));
    await editor.document.save();

    const mistake = await until("the mistake", () => diagnosticsOf(".handbell/agents/bad.md")[0]);

    assert.deepEqual([mistake.range.start.line, mistake.message], [2, "maxDepth must be a number."]);
  });

  it("writes the user's settings through to the hub", async () => {
    const stored = () => peekJson(state.file("config.json")) ?? {};
    const set = (value) =>
      vscode.workspace
        .getConfiguration("handbell")
        .update("tasks.maxRunning", value, vscode.ConfigurationTarget.Global);
    await set(7);
    await until("the setting to be stored", () => stored().tasks?.maxRunning === 7);
    await set(undefined);
    await until("the setting to be removed", () => stored().tasks?.maxRunning === undefined);
  });

  it("runs a subagent that another extension defines in code", async () => {
    await assert.rejects(
      api.registerAgent({ name: "wrong", prompt: "", tools: { bsah: "deny" } }),
      /There is no tool "bsah"/,
    );
    const registration = await api.registerAgent(
      api.defineAgent({ name: "coded", prompt: "Be brief.", agent: "claude", tools: { read: "allow" } }),
    );

    const task = await api.runTask({ subagent: "coded", prompt: "Where is the total computed?" });

    assert.deepEqual(
      [task.state, task.response, (await api.getTask(task.id)).subagent],
      ["completed", "In total(), at src/cart.ts:7.", "coded"],
    );
    registration.dispose();
    // Registrations reach the hub in order.
    await api.registerAgent({ name: "later", prompt: "" });
    await assert.rejects(api.spawnTask({ subagent: "coded", prompt: "x" }), /no subagent/);
  });

  it("cancels a task by its token", async () => {
    const source = new vscode.CancellationTokenSource();
    source.cancel();
    assert.equal((await api.runTask({ prompt: "Run the tests" }, source.token)).state, "cancelled");
  });

  it("starts a session in a terminal, sends to it, shows its output and stops it", async () => {
    const session = await run("newSession", { agent: "claude" });
    const terminal = await until("its terminal", () =>
      vscode.window.terminals.find(({ name }) => name.startsWith("claude: ")),
    );

    // What the Python extension asks before it types into a terminal.
    assert.ok("hideFromUser" in terminal.creationOptions && terminal.creationOptions.hideFromUser);
    await run("send", session.id, "Where is the total computed?");

    await until("the turn to end", async () =>
      (await ask("output", { id: session.id })).text.includes("at src/cart.ts:7"),
    );
    await run("viewOutput", session.id);
    assert.match(vscode.window.activeTextEditor.document.getText(), /at src\/cart\.ts:7/);
    await until("the terminal to take the title", () => terminal.name.includes("Where is the total"));
    assert.equal((await run("stop", session.id)).state, "idle");
    await until("the terminal to close", () => !vscode.window.terminals.includes(terminal));
  });

  it("goes on waiting for a task when the hub drops again while the window reconnects", async () => {
    const waiting = api.runTask({ prompt: "Run the tests" });
    const { id } = await until("the task", async () =>
      (await ask("tasks", {})).tasks.find((task) => task.state === "running"),
    );
    const status = await ask("hello", { env: {}, pid: process.pid });
    // It takes the hub's address, greets as the hub does, and hangs up on the next request.
    let drops = 0;
    const unsteady = await state.listen("hub", (address) =>
      Peer.listen(address, (peer) =>
        peer.serve(hubRequests, { hello: () => status, window: () => ++drops && peer.close() }, () => {}),
      ),
    );
    process.kill(status.pid, "SIGTERM");

    await until("a timer to have made the window try again", () => drops >= 2);
    unsteady.close();

    await run("refresh");
    await api.cancelTask(id);
    assert.equal((await waiting).state, "cancelled");
  });
});
