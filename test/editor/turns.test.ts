import assert from "node:assert/strict";
import { CONTINUATION_NOTICE } from "../../src/protocol/turns/check";
import { commitAll } from "../support/repository";
import { piRig } from "../support/rigs/pi";
import { heldReply } from "../support/scripted-model";
import { recordEachStep } from "../support/steps";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

const FILES = {
  "AGENTS.yaml": `checks:
  - { name: editor, problems: error, match: "src/**" }
  - { name: spelling, run: "! grep -rn ' TYPO' notes", match: "notes/*" }
`,
  "tsconfig.json": '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
  "src/cart.ts": 'export const cents: number = 1;\nexport const known: boolean = "wrong before";\n',
  "src/tax.ts": "export const rate: number = 1;\n",
  "notes/a.txt": "first\n",
  "mine.txt": "mine\n",
};

describe("turns and checks in the installed VSIX", () => {
  let world: World;
  let editor: Workbench;
  let id: string;
  const view = () => editor.page.frameLocator("iframe.webview.ready:visible").frameLocator("#active-frame");
  const summary = (file: string) => view().locator("article.turn", { hasText: file });
  const running = (command: string) => ({ calls: [piRig.tools.shell(command)] });
  const sentBack = () => world.model.requestsFor(CONTINUATION_NOTICE).filter(({ results }) => results.length === 0);
  const send = (text: string, ...steps) => {
    world.model.requests.length = 0;
    world.model.on(text, ...steps);
    return world.ask("send", { id, text });
  };

  worldForSteps([piRig], async (created) => {
    world = created;
    const settings = {
      "files.autoSave": "off",
      "typescript.disableAutomaticTypeAcquisition": true,
      "typescript.tsserver.useSyntaxServer": "never",
    };
    const starting = Workbench.start(world, { withTypeScript: true, settings });
    for (const [path, content] of Object.entries(FILES)) world.write(path, content);
    await commitAll(world);
    editor = await starting;
    await editor.open();
    await editor.declineToConnect();
    editor.setMachineSettings({ "handbell.checks.rounds": 1 });
    await editor.hubIsGiven("rounds");
    await editor.openHandbell();
    ({ id } = await world.json(["start", "pi", "--detach"]));
  });
  recordEachStep("turns", () => editor);

  it("sends back an error of TypeScript's in a closed file, and leaves the user's save out of the turn", async () => {
    await editor.openFile("mine.txt");
    const held = heldReply({ text: "All is well." });
    world.model.on(CONTINUATION_NOTICE, running(`sed -i 's/"two"/2/' src/tax.ts`), { text: "Mended." });
    await send("Raise the tax", running(`sed -i 's/1/"two"/' src/tax.ts; echo second > notes/a.txt`), held.step);
    await until("the command to end", () => world.model.requests.length === 2);
    await editor.page.keyboard.type("typed ");
    await editor.page.keyboard.press("Control+s");
    await until("the save", () => world.read("mine.txt").includes("typed"));
    held.release();

    await editor.toast("finished").waitFor();
    assert.match(sentBack()[0].prompts.at(-1), /src\/tax.ts:1: Type 'string' is not assignable to type 'number'/);
    assert.deepEqual(await editor.page.locator(".tab .label-name").allTextContents(), ["mine.txt"]);
    assert.ok(await editor.page.evaluate(() => document.activeElement.closest(".editor-instance") !== null));
    await editor.toast("finished").getByRole("button", { name: "Changes" }).click();
    await editor.page.locator(".tab.active", { hasText: "Changes: Raise the tax (2 files)" }).waitFor();
  });

  it("asks for approval with each command and the warning", async () => {
    await editor.toast("wait for your approval").getByRole("button", { name: "Review…" }).click();
    const dialog = editor.dialog(/runs ! grep -rn ' TYPO' notes.*code as the agent left it/s);
    await dialog.waitFor();
    await editor.screenshot("turns approval");
    await dialog.getByRole("button", { name: "Approve" }).click();
    await until("the approval", async () => (await world.ask("checks", { cwd: world.project })).checks[1].inForce);
  });

  it("undoes one file of a turn from the conversation, then the rest, and redoes that", async () => {
    await editor.rowMenu("Raise the tax", "Read Session");
    assert.match(await summary("src/tax.ts").innerText(), /^2 files changed\s+\+2\s+−2/);
    await editor.screenshot("turns summary");

    await view().getByRole("button", { name: "Undo notes/a.txt" }).press("Enter");
    await editor
      .dialog(/Undo a part of "Raise the tax"\?\s*Change notes\/a.txt\s*What you/)
      .getByRole("button", { name: "Undo" })
      .click();
    await view().locator("article.turn:focus li.undone", { hasText: "notes/a.txt" }).waitFor();
    assert.deepEqual([world.read("notes/a.txt"), world.read("src/tax.ts").includes("2")], ["first\n", true]);

    await view().getByRole("button", { name: "Undo…" }).click();
    await editor.dialog("Change src/tax.ts").getByRole("button", { name: "Undo" }).click();
    await view().locator("li.undone", { hasText: "src/tax.ts" }).waitFor();
    assert.deepEqual([world.read("src/tax.ts"), world.read("mine.txt")], [FILES["src/tax.ts"], "typed mine\n"]);
    await view().getByRole("button", { name: "Redo…" }).click();
    await editor.dialog("Change src/tax.ts").getByRole("button", { name: "Redo" }).click();
    await until("the redo", () => world.read("src/tax.ts").includes("2"));
  });

  it("says that a check still fails, with its output one click away and its line in Problems", async () => {
    await editor.clearToasts();
    world.model.on(CONTINUATION_NOTICE, { text: "I cannot." });
    await send("Take a note", running("echo ' TYPO here' > notes/b.txt"), { text: "Noted." });

    await editor.toast("stopped with failing checks").waitFor();
    await editor.row("checks failed").waitFor();
    await summary("notes/b.txt").waitFor();
    await editor.screenshot("turns failing");
    await editor.rowAction("checks failed", "Show Output of Checks");
    await editor.editorShows("notes/b.txt:1:");
    await editor.command("Problems: Focus on Problems View");
    await editor.page
      .locator(".markers-panel .monaco-list-row", { hasText: /TYPO here.*Handbell.*spelling/ })
      .waitFor();
  });

  it("stops an undo at a file with unsaved changes, and names it @full", async () => {
    await editor.openFile("b.txt");
    await editor.page.locator(".editor-instance .view-line", { hasText: /TYPO\shere/ }).click();
    await editor.page.keyboard.type("unsaved");
    await editor.page.locator(".tab.active.dirty").waitFor();
    await editor.rowMenu("Raise the tax", "Undo Last Turn");
    await editor.dialog(/Save or revert.*notes\/b.txt/s).waitFor();
    await editor.screenshot("turns obstacle");
    await editor.page.keyboard.press("Escape");
    assert.equal(world.read("notes/b.txt"), " TYPO here\n");
  });

  it("does not send an agent after an error that a closed file had when the agent read it", async () => {
    const afterLook = async () => {
      await until("the window to look", () => editor.extensionLog().includes("Noted the problems"));
      return running("sed -i '1i // Moved down' src/cart.ts");
    };
    await send("Count anew", { calls: [piRig.tools.read("src/cart.ts")] }, afterLook, { text: "Counted." });
    await editor.row("checks passed").waitFor();
    assert.deepEqual(sentBack(), []);
  });

  it("does not pass a file that still has an earlier turn's error @full", async () => {
    await send("Spoil it", running(`echo 'export const bad: number = "x";' >> src/tax.ts`), { text: "Spoilt." });
    await editor.row("checks failed").waitFor();
    world.model.requests.length = 0;
    world.model.on("Comment on it", running("echo '// A comment' >> src/tax.ts"), { text: "Done." });
    await world.json(["send", id, "Comment on it", "--wait"]);

    const [{ outcome, output }] = (await world.ask("checkReports", {})).at(-1).results;
    assert.deepEqual([outcome, sentBack()], ["failed before", []]);
    assert.match(output, /^src\/tax.ts:2: Type 'string'/);
  });
});
