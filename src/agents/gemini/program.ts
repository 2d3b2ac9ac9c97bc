import type { ProgramFacts } from "../agent";

const NODE = /^"?(.*?[\\/])?(node|nodejs|bun)(\.exe)?"? +(-\S+ +)*/;
/** The path may hold spaces, but what looks like a flag or another path is the next argument. */
const SCRIPT = /^"?((\S| (?![-/"]))*?[\\/])?(gemini(\.js)?|gemini-cli[\\/]dist[\\/]index\.js)"?( +|$)/;
const EXECUTABLE = /^("[^"]*[\\/]|\S*[\\/])?gemini(\.exe)?"?( +|$)/;
const OPENS_NO_SESSION = /^(-v|--version|-h|--help|mcp|extensions?|skills?|hooks?)( |$)/;

export const program: ProgramFacts = {
  name: "gemini",
  npmPackage: "@google/gemini-cli",
  lowestVersion: "0.57.0",
  isProcess(command) {
    const rest = command.replace(NODE, "");
    const match = (rest === command ? EXECUTABLE : SCRIPT).exec(rest);
    return match !== null && !OPENS_NO_SESSION.test(rest.slice(match[0].length));
  },
  sessionVariables:
    /^GEMINI_(CLI|SESSION_ID|PROJECT_DIR|PLANS_DIR|CWD|CLI_(IN_SHELL|NESTED_SESSION|NO_RELAUNCH|ACTIVE_APPROVAL_MODE|AUTH_OVERRIDE|WORKTREE_HANDLED))$/,
};
