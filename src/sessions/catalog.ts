import type { Agent } from "../agents/agent";
import { sessionKey } from "../protocol/session";
import type { Transcript, TranscriptIndex } from "./transcript-index";

const keyOf = (agent: Agent, id: string) => sessionKey({ agent: agent.id, id });

/** The index by session rather than by file. Where two files hold one session, the one written last stands for it. */
export class Catalog {
  private readonly byPath = new Map<string, Transcript>();
  private readonly copies = new Map<string, Set<Transcript>>();
  private readonly children = new Map<string, Set<Transcript>>();
  private sorted: Transcript[] | undefined;

  constructor(index: TranscriptIndex) {
    index.onChange((path) => path && this.replace(path, index.transcriptAt(path)));
  }

  get(agent: Agent, id: string): Transcript | undefined {
    const copies = this.copies.get(keyOf(agent, id));
    return copies?.values().reduce((a, b) => (b.modifiedAt > a.modifiedAt ? b : a));
  }

  /** Newest first. */
  get topLevel(): Transcript[] {
    this.sorted ??= [...this.byPath.values()]
      .filter((transcript) => !transcript.parentId && this.get(transcript.agent, transcript.id) === transcript)
      .sort((a, b) => b.updatedAt - a.updatedAt);
    return this.sorted;
  }

  subagentsOf(agent: Agent, id: string): Transcript[] {
    return [...(this.children.get(keyOf(agent, id)) ?? [])].sort((a, b) => b.updatedAt - a.updatedAt);
  }

  private replace(path: string, transcript: Transcript | undefined): void {
    const earlier = this.byPath.get(path);
    for (const [groups, key] of earlier ? this.placesOf(earlier) : []) {
      if (earlier) groups.get(key)?.delete(earlier);
      if (groups.get(key)?.size === 0) groups.delete(key);
    }
    this.byPath.delete(path);
    this.sorted = undefined;
    if (!transcript) return;
    this.byPath.set(path, transcript);
    for (const [groups, key] of this.placesOf(transcript))
      groups.set(key, (groups.get(key) ?? new Set()).add(transcript));
  }

  private placesOf({ agent, id, parentId }: Transcript) {
    const own = [this.copies, keyOf(agent, id)] as const;
    return parentId ? [own, [this.children, keyOf(agent, parentId)] as const] : [own];
  }
}
