import { type Environment, withoutVariables } from "./environment";

const EDITOR = "vscode";
/** By these, programs recognise a terminal or a multiplexer, and then use features that only it has. */
const TERMINAL_IDENTITY = new RegExp(
  `^(${[
    "(ITERM|KITTY|WEZTERM|GHOSTTY|ALACRITTY|KONSOLE|GNOME_TERMINAL|TERMINATOR|TILIX|WARP|WT)_\\w+",
    "ZELLIJ(_\\w+)?|TMUX(_PANE)?|STY|ConEmu\\w+",
    "TERM_(SESSION_ID|FEATURES)|TERMINAL_EMULATOR|LC_TERMINAL(_VERSION)?|VTE_VERSION|XTERM_VERSION|WINDOWID|COLORFGBG",
  ].join("|")})$`,
);
/** Where a language's usual region is not spelled like the language, for those that VS Code is translated into. */
const REGIONS: Record<string, string> = { cs: "CZ", en: "US", ja: "JP", ko: "KR", pt: "BR", zh: "CN" };

/** An agent draws on a keeper's screen, which is of the editor's kind whichever terminal asked for it or shows it. */
export function withoutOtherTerminals(env: Environment): Environment {
  const rest = withoutVariables(env, TERMINAL_IDENTITY);
  return env.TERM_PROGRAM === EDITOR ? rest : withoutVariables(rest, /^TERM_PROGRAM(_VERSION)?$/);
}

/** What VS Code adds for the programs in its own terminals. `detectLocale` is its setting of that name. */
export function asEditorTerminal(
  env: Environment,
  { version, language, detectLocale }: { version: string; language: string; detectLocale: unknown },
): Environment {
  const setsLanguage =
    detectLocale === "on" || (detectLocale !== "off" && !/\.(UTF-8|utf8|euc.+)$/.test(env.LANG ?? ""));
  const [tongue = "en", region = REGIONS[tongue] ?? tongue] = language.split("-");
  return {
    ...env,
    TERM_PROGRAM: EDITOR,
    TERM_PROGRAM_VERSION: version,
    COLORTERM: "truecolor",
    ...(setsLanguage && { LANG: `${tongue}_${region.toUpperCase()}.UTF-8` }),
  };
}
