import { claudeRig } from "./claude";
import { codexRig } from "./codex";
import { copilotRig } from "./copilot";
import { geminiRig } from "./gemini";
import { opencodeRig } from "./opencode";
import { piRig } from "./pi";

export const RIGS = [claudeRig, piRig, codexRig, geminiRig, copilotRig, opencodeRig];

/** The command line of the process that a rig's `sleep` tool starts. */
export const SLEEPER = /^\S*node (--\S+ )*-e setTimeout/;
