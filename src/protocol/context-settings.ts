import * as z from "zod";
import { type Format, MAX_REVIEW_SECONDS } from "./context";

const isOn = z.boolean().default(true);
const formats = { agentsYaml: isOn, agentsMd: isOn, cursor: isOn, copilot: isOn, claude: isOn };

export const contextSettings = z
  .object({
    mode: z.enum(["deliver", "review", "off"]).default("deliver"),
    reviewSeconds: z.number().min(1).max(MAX_REVIEW_SECONDS).default(300),
    collisions: isOn,
    formats: z.object(formats satisfies Record<Format, unknown>).prefault({}),
  })
  .prefault({});

export type ContextSettings = z.output<typeof contextSettings>;
