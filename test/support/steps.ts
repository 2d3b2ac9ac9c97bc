import type { Workbench } from "./workbench";

/** For a suite whose tests each build on the one before. Mocha's own `bail` would end the other files' runs too. */
export function stopAtFirstFailure() {
  beforeEach(function () {
    const failed = this.test.parent.tests.find(({ state }) => state === "failed");
    if (failed) throw new Error(`The remaining steps build on "${failed.title}".`);
  });
}

/** Keeps a screenshot of each test's end, and prints the logs of one that failed. */
export function recordEachStep(suite: string, currentEditor: () => Workbench) {
  afterEach(async function () {
    const editor = currentEditor();
    await editor.screenshot(`${suite} ${this.currentTest.title}`);
    if (this.currentTest.state === "failed") console.log(editor.extensionLog(), editor.world.logs());
  });
}
