import { expandHome, ownEnvironment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isInside, peekJson, realPath, writeJson } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { KeyedQueue } from "../../platform/scheduling";
import type { StateFolder } from "../../platform/state-folder";
import { type Grant, readConfig } from "../../protocol/config";
import type { Question } from "../../protocol/task";

const [THIS_SESSION, ALWAYS_HERE, DENY] = ["Allow for This Session", "Always Allow Here", "Deny"];

/** The option that a person chose; nothing if nobody is there, or nobody answered. */
export type AskPerson = (question: Omit<Question, "id">) => Promise<string | undefined>;

export interface Grantee {
  /** Names the session. */
  key: string;
  /** For the user to read. */
  name: string;
  workspace: string;
}

/** What a person has let agents do beyond read-only subagents in their own workspace. */
export class Grants {
  private readonly sessionAnswers = new Map<string, boolean>();
  private readonly queue = new KeyedQueue();
  private readonly path: string;

  constructor(
    private readonly state: StateFolder,
    private readonly ask: AskPerson,
  ) {
    this.path = state.file("grants.json");
  }

  /** `deed` completes "… wants to". A session asks once, however many of its calls wait for the answer. */
  require({ key, name, workspace }: Grantee, grant: Grant, deed: string): Promise<void> {
    const wish = `${key} ${grant}`;
    return this.queue.run(wish, async () => {
      if (this.holds({ key, name, workspace }, grant)) return;
      const answer = this.sessionAnswers.has(wish)
        ? DENY
        : await this.ask({
            message: `${name} wants to ${deed}.`,
            detail: `It works in ${workspace}.`,
            options: [THIS_SESSION, ALWAYS_HERE, DENY],
          });
      if (answer) this.sessionAnswers.set(wish, answer !== DENY);
      if (answer === ALWAYS_HERE) {
        const folders = this.remembered();
        writeJson(this.path, {
          format: 1,
          folders: { ...folders, [workspace]: [...(folders[workspace] ?? []), grant] },
        });
      }
      if (answer === DENY) throw new HandbellError("refused", `The user did not allow this session to ${deed}.`);
      if (answer) return;
      const entry = JSON.stringify({ [workspace]: [grant] });
      throw new HandbellError(
        "refused",
        `An agent needs a person's grant to ${deed}, and nobody answered in VS Code. The user can grant it by putting ${entry} ` +
          `in the setting handbell.delegation.grants (delegation.grants in ${this.state.file("config.json")}).`,
      );
    });
  }

  holds({ key, workspace }: Grantee, grant: Grant): boolean {
    return this.sessionAnswers.get(`${key} ${grant}`) || this.holdsIn(workspace, grant);
  }

  listsHost(host: string): boolean {
    return readConfig(this.state).delegation.hosts.includes(host);
  }

  private holdsIn(workspace: string, grant: Grant): boolean {
    const given = [...Object.entries(readConfig(this.state).delegation.grants), ...Object.entries(this.remembered())];
    const covers = (folder: string) =>
      folder === "*" || isInside(realPath(expandHome(folder, ownEnvironment())), workspace);
    return given.some(([folder, grants]) => grants.includes(grant) && covers(folder));
  }

  private remembered(): Record<string, Grant[]> {
    return fieldsOf(fieldsOf(peekJson(this.path)).folders) as Record<string, Grant[]>;
  }
}
