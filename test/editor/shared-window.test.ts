import { commitAll } from "../support/repository";
import { claudeRig } from "../support/rigs/claude";
import { codexRig } from "../support/rigs/codex";
import { furnishSample } from "../support/sample";
import { recordEachStep } from "../support/steps";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";
import { marksSteps } from "./shared-window/marks.steps";
import { oneClickSteps } from "./shared-window/one-click.steps";
import { paletteSteps } from "./shared-window/palette.steps";
import { permissionsSteps } from "./shared-window/permissions.steps";
import { questionsSteps } from "./shared-window/questions.steps";
import { sendingSteps } from "./shared-window/sending.steps";
import { typedTextSteps } from "./shared-window/typed-text.steps";
import { walkthroughSteps } from "./shared-window/walkthrough.steps";
import { worktreesSteps } from "./shared-window/worktrees.steps";

// A window is slow to start, so these features share one.
describe("the installed VSIX, one feature after another", () => {
  let world: World;
  let editor: Workbench;

  worldForSteps([claudeRig, codexRig], async (created) => {
    world = created;
    await furnishSample(world);
    world.write("prices.json", '{\n  "tea": 250\n  "cake": 400\n}\n');
    await commitAll(world);
    editor = await Workbench.start(world);
    await editor.open();
    // The first step finds it in the list of notifications, which VS Code closes while it is empty.
    await editor.toast("Connect your agents").waitFor();
    await editor.openHandbell();
  });
  recordEachStep("shared window", () => editor);

  for (const steps of [
    walkthroughSteps,
    marksSteps,
    permissionsSteps,
    sendingSteps,
    worktreesSteps,
    paletteSteps,
    questionsSteps,
    typedTextSteps,
    oneClickSteps,
  ])
    steps(() => editor);
});
