import { HandbellError } from "../../platform/errors";
import { pick, stringOf } from "../../platform/json";
import { GATE_TIMEOUT_SECONDS, type Headless, type HeadlessRun, isUsable } from "../headless";
import { askForSetup } from "./app-server";
import { cannotEnforce, confinement, gateMatchers } from "./confinement";
import { gate, gateLine } from "./gate";
import { type HookSet, handbellHooks, hookGroup, neededOf } from "./hook-set";
import { hookArguments, launchKeysOf } from "./integration";
import { taskServerArguments } from "./mcp-server";
import { overrides } from "./overrides";
import { readRun } from "./run-events";
import { resumableId } from "./terminal";

export const headless: Headless = {
  cannotEnforce,
  reader: readRun,
  gate,
  setupNames: [".codex", ".agents"],

  async prepare(run) {
    const hooks = taskHooks(run);
    const hookArgs = [...hookArguments(hooks), ...overrides({ "features.hooks": true })];
    const setup = await askForSetup(run.site, { cwd: run.cwd, args: hookArgs, wantsModel: !run.model });
    // Codex skips a hook that it does not trust without a word.
    if (!launchKeysOf(neededOf(hooks)).every((key) => setup.hooks.includes(key))) {
      throw new HandbellError(
        "refused",
        "Codex cannot enforce this task's tool permissions: it would not run Handbell's hooks. Update Codex, and see that /hooks does not show them turned off.",
      );
    }
    const instructions = [stringOf(setup.settings.developer_instructions), run.instructions].filter(Boolean);
    return {
      args: [
        ...["exec", "--json", "--skip-git-repo-check", ...hookArgs],
        ...confinement(run.permissions, setup.settings, run.resume !== undefined),
        ...(isUsable(run.permissions.access.bash) ? (run.gitFolders ?? []) : []).map((path) => `--add-dir=${path}`),
        ...taskServerArguments(run, setup.settings),
        ...(run.model ? [`--model=${run.model}`] : []),
        ...(run.instructions ? overrides({ developer_instructions: instructions.join("\n\n") }) : []),
        // A session would otherwise go on in the folder of its last run.
        ...(run.resume ? [`--cd=${run.cwd}`, "resume", resumableId(run.resume.sessionId)] : []),
        "-",
      ],
      stdin: run.prompt,
      model: setup.model,
    };
  },
};

/** A task's state comes from its output, so of the usual hooks it needs only those that deliver rules and wait for the user. */
function taskHooks(run: HeadlessRun): HookSet {
  const usual = handbellHooks(run.site.state);
  const { before, onAsking } = gateMatchers(run.permissions);
  const gateOn = (matcher: string) =>
    matcher ? [hookGroup(gateLine(run), { matcher, timeout: GATE_TIMEOUT_SECONDS })] : [];
  return {
    PreToolUse: [...(usual.PreToolUse ?? []), ...gateOn(before)],
    PermissionRequest: gateOn(onAsking),
    ...pick(usual, ["UserPromptSubmit", "PostToolUse", "PreModelRequest", "PostCompact", "Stop"]),
  };
}
