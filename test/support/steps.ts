import type { Workbench } from "./workbench";

/** Keeps a screenshot of each test's end, and prints the extension's log of one that failed. */
export function recordEachStep(suite: string, currentEditor: () => Workbench) {
  afterEach(async function () {
    const editor = currentEditor();
    await editor.screenshot(`${suite} ${this.currentTest.title}`);
    if (this.currentTest.state === "failed") console.log(editor.extensionLog());
  });
}
