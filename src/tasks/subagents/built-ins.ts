import { READING_TOOLS } from "../../protocol/policy";
import { type Definition, definitionFrom } from "./definition";

const READ_ONLY = [...READING_TOOLS];

// The policy keeps them from changing things. Words to that effect would stay in the conversation after Allow and Resume.
export const BUILT_INS: Definition[] = [
  definitionFrom(
    { name: "worker", description: "Does the job. May edit in its folder, and has your own shell permissions" },
    "",
    {
      scope: "built-in",
    },
  ),
  definitionFrom(
    { name: "explorer", description: "Looks things up. Changes nothing", tools: READ_ONLY },
    "You explore this project with the tools that you are given. Find what you are asked for, check it in the files, " +
      "and answer briefly, with paths and line numbers. Say what you could not find.",
    { scope: "built-in" },
  ),
  definitionFrom(
    { name: "reviewer", description: "Reviews code for faults. Changes nothing", tools: READ_ONLY },
    "You review code. Read what you are pointed to, and what calls it. Report real faults, " +
      "the worst first, each with its path and line, how it goes wrong and how to mend it. Leave out matters of taste. " +
      "If you find nothing, say so.",
    { scope: "built-in" },
  ),
];
