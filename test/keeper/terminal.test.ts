import assert from "node:assert/strict";
import { keystrokesOf } from "../../src/agents/keystrokes";
import { TerminalRun } from "../../src/keeper/terminal-run";
import { asEditorTerminal, withoutOtherTerminals } from "../../src/platform/terminal-environment";
import { until } from "../support/until";

describe("a program's questions to its terminal", () => {
  const QUESTIONS = String.raw`\033[?u\033[>q\033[c`;
  const ANSWERS = "\x1b[?0u\x1bP>|xterm.js(6.1.0)\x1b\\\x1b[?62c";

  /** Asks once it gets a line, and shows all that it is sent after that. */
  async function asked(viewers: number, answer: string) {
    const script = `read go; stty raw -echo; printf '${QUESTIONS}'; exec cat -v`;
    const run = new TerminalRun(
      { program: "/bin/sh", args: ["-c", script], cwd: "/", env: { PATH: "/usr/bin:/bin" } },
      { columns: 80, rows: 5 },
    );
    for (let count = 0; count < viewers; count++)
      run.attach((data) => data.includes("\x1b[c") && setImmediate(() => run.input(answer)));
    await run.screen();
    run.input("\n");
    await until("an answer", async () => (await run.text()).endsWith("c"));
    return run;
  }

  async function allHeardBy(run: TerminalRun) {
    await run.screen();
    run.input("!");
    await until("the last key", async () => (await run.text()).includes("!"));
    process.kill(await run.pid);
    return run.text();
  }

  it("are answered once, by the viewers, however many there are", async () => {
    assert.equal(await allHeardBy(await asked(2, ANSWERS)), "^[[?0u^[P>|xterm.js(6.1.0)^[\\^[[?62c!");
  });

  it("are answered by the keeper if a viewer lags, whose late answers do not pass for typing", async () => {
    const run = await asked(1, "");

    run.input(ANSWERS);

    assert.equal(await allHeardBy(run), "^[[?1;2c!");
  });
});

describe("a terminal's environment", () => {
  const editor = { version: "1.114.0", language: "en", detectLocale: "auto" };

  it("names the editor in place of the terminal that started it", () => {
    const env = { TERM_PROGRAM: "WezTerm", WEZTERM_PANE: "1", WT_SESSION: "2", LANG: "de_AT.UTF-8" };
    assert.deepEqual(withoutOtherTerminals(asEditorTerminal(env, editor)), {
      TERM_PROGRAM: "vscode",
      TERM_PROGRAM_VERSION: "1.114.0",
      COLORTERM: "truecolor",
      LANG: "de_AT.UTF-8",
    });
  });

  it("gets a UTF-8 language by the editor's own and its setting", () => {
    const languageOf = (env, changes = {}) => asEditorTerminal(env, { ...editor, ...changes }).LANG;
    assert.deepEqual(
      [
        languageOf({}),
        languageOf({ LANG: "C" }, { language: "de" }),
        languageOf({}, { language: "zh-tw" }),
        languageOf({ LANG: "C" }, { detectLocale: "off" }),
        languageOf({ LANG: "C.UTF-8" }, { detectLocale: "on", language: "ja" }),
      ],
      ["en_US.UTF-8", "de_DE.UTF-8", "zh_TW.UTF-8", "C", "ja_JP.UTF-8"],
    );
  });
});

describe("a key's name", () => {
  it("is turned into what a terminal sends, or into nothing", () => {
    assert.deepEqual(
      ["Enter", "ctrl+s", "ctrl-s", "shift+enter", "ctrl+m", "ctrl+x enter", "cmd+enter", "f5", ""].map(keystrokesOf),
      ["\r", "\x13", "\x13", "\x1b[13;2u", "\x1b[109;5u", "\x18\r", undefined, undefined, undefined],
    );
  });
});
