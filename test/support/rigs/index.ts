import { claudeRig } from "./claude";
import { codexRig } from "./codex";
import { geminiRig } from "./gemini";
import { piRig } from "./pi";

export const RIGS = [claudeRig, piRig, codexRig, geminiRig];

/** The command line of the process that a rig's `sleep` tool starts. */
export const SLEEPER = /^\S*node (--\S+ )*-e setTimeout/;
