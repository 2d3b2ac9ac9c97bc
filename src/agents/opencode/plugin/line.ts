import { ownEnvironment } from "../../../platform/environment";
import { type Fields, stringOf } from "../../../platform/json";
import type { StateFolder } from "../../../platform/state-folder";
import { askHubFromInside } from "../../connecting/inside-agent";
import { nestedReference } from "../../transcript-source";
import { databaseIn, homeIn } from "../folders";
import type { EventName } from "../hooks";
import type { Activity } from "./activity";
import type { PluginInput } from "./api";

/** The plugin's ways to the hub, and into a session. */
export class Line {
  private readonly database = databaseIn(homeIn(ownEnvironment()), ownEnvironment());

  constructor(
    readonly state: StateFolder,
    readonly input: PluginInput,
    readonly activity: Activity,
  ) {}

  /** The hub's answer, if one comes in time. Never rejects. */
  ask(id: string, event: EventName, details?: Fields, options?: Parameters<typeof askHubFromInside>[3]) {
    const sessionId = this.activity.topOf(id);
    const about = { sessionId, subagentId: sessionId === id ? undefined : id, cwd: this.input.directory };
    const message = { ...details, ...about, event, transcript: nestedReference(this.database, sessionId) };
    return askHubFromInside(this.state, "opencode", message, options);
  }

  /** Begins a turn as the last one ran. Left to itself, OpenCode would go back to its default agent, which may do more. */
  async prompt(id: string, text: string): Promise<boolean> {
    const { session } = this.input.client;
    const last = (await session.messages({ path: { id }, query: { limit: 1 } })).data?.at(-1)?.info;
    const agent = stringOf(last?.agent);
    if (!last || !agent) return false;
    const { providerID, modelID, variant = last.variant } = (last.model ?? last) as Fields;
    const body = { agent, variant, model: { providerID, modelID }, parts: [{ type: "text", text }] };
    return !(await session.promptAsync({ path: { id }, body })).error;
  }
}
