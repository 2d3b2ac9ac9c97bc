import { HandbellError } from "../../platform/errors";
import { fieldsOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { TerminalDriver } from "../agent";
import { readSettings } from "../connecting/settings-file";
import { ESCAPE_TWICE } from "../keystrokes";
import { configFolderIn, settingsPaths } from "./folders";
import { beganElsewhere, forkInto } from "./forking";
import { OPENS_SESSION } from "./program";
import { isOnHomeScreen, readScreen } from "./screen-reader";

export const terminal: TerminalDriver = {
  async open(opening, site, cwd) {
    if (opening.kind === "new") return { args: [] };
    if (!/^ses[\w-]+$/.test(opening.id))
      throw new HandbellError("usage", `OpenCode cannot open "${oneLine(opening.id)}".`);
    const isFork = opening.kind === "fork";
    if (isFork && !(await beganElsewhere(opening.transcript, cwd)))
      return { args: [`--session=${opening.id}`, "--fork"] };
    const sessionId = isFork ? await forkInto(cwd, opening.id, site) : opening.id;
    return { args: [`--session=${sessionId}`], sessionId };
  },
  modelFlags: ["--model", "-m"],
  opensSession: OPENS_SESSION,
  resumesOnlyInPlace: true,
  read: readScreen,
  showsHistory: (screen) => !isOnHomeScreen(screen),
  // Only a "!" that is typed enters shell mode. These words alone would make it quit, and a lone path opens the list of commands.
  asPlainPrompt: (text) => (/^(exit|quit|:q)$/.test(text) ? `${text}\u200b` : text.replace(/^\/\S*[/.]\S*$/, "$& ")),
  submitDelayMs: 100,
  keys: { interrupt: ESCAPE_TWICE, clearDraft: "\x03" },

  reboundSubmitKeys(_, env) {
    const keys = [...settingsPaths(configFolderIn(env), "tui"), env.OPENCODE_TUI_CONFIG ?? ""]
      .map((path) => fieldsOf(readSettings(path).keybinds).input_submit)
      .findLast((binding) => binding !== undefined);
    return keys === undefined ? undefined : [keys].flat().flatMap((names) => String(names).split(","));
  },
};
