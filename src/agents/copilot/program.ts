import type { ProgramFacts } from "../agent";

/** The native program, or the npm package's wrapper around it. */
const COMMAND =
  /^("?(.*?[\\/])?node(\.exe)?"? +(-\S+ +)*)?"?((\S| (?![-/"]))*?[\\/])?(copilot(\.exe)?|copilot[\\/]npm-loader\.js)"?( |$)/;

export const program: ProgramFacts = {
  name: "copilot",
  npmPackage: "@github/copilot",
  lowestVersion: "1.0.80",
  isProcess: (command) => command.includes("copilot") && COMMAND.test(command),
  sessionVariables:
    /^COPILOT_(CLI|AGENT_SESSION_ID|LOADER_PID|PROJECT_DIR|HOOK_DIR|PLUGIN_(ROOT|DATA)|CLI_(RESOLVED_DIST_DIR|BINARY_VERSION))$/,
};
