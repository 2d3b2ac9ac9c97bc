import type { ProgramFacts } from "../agent";

/** pi replaces its command line with its name. Windows keeps the line, as others do while pi starts. */
const COMMAND_LINES = [
  /^pi(-rpc)?( |$)/,
  /^("[^"]*|\S*)[\\/]pi(\.exe)?"?( |$)/,
  /^("[^"]*[\\/]|\S*[\\/])?(node|bun)(\.exe)?"? +(-\S+ +)*("[^"]*|\S*)[\\/](pi|pi-coding-agent[\\/]dist[\\/](bundle[\\/])?(cli|rpc-entry)\.js)"?( |$)/,
];

export const program: ProgramFacts = {
  name: "pi",
  npmPackage: "@earendil-works/pi-coding-agent",
  lowestVersion: "0.84.4",
  isProcess: (command) => COMMAND_LINES.some((pattern) => pattern.test(command)),
  sessionVariables:
    /^(AI_AGENT|OSC7577_TOKEN|PI_(CODING_AGENT|SESSION_ID|SESSION_FILE|PROVIDER|MODEL|REASONING_LEVEL))$/,
};
