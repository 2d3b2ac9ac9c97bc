import type { ProgramFacts } from "../agent";

/** The native program, or the wrapper that some installs put around it. */
const COMMAND = /^("?(.*?[\\/])?node(\.exe)?"? +(-\S+ +)*)?"?((\S| (?![-/"]))*?[\\/])?\.?opencode(\.exe)?"?( |$)/;

export const program: ProgramFacts = {
  name: "opencode",
  npmPackage: "opencode-ai",
  lowestVersion: "1.18.23",
  isProcess: (command) => command.includes("opencode") && COMMAND.test(command),
  opensWholeRepository: true,
  sessionVariables: /^(OPENCODE|OPENCODE_(PID|RUN_ID|PROCESS_ROLE)|NPM_config_offline)$/,
};

export const OPENS_SESSION = /^(--(session|continue|fork)(=|$)|-[sc]|attach$|pr$)/;
