const KEY = "drafts";
const MAX_DRAFTS = 20;

type Draft = [question: string, text: string];

interface Memory {
  get(key: string, otherwise: Draft[]): Draft[];
  update(key: string, value: Draft[]): unknown;
}

/** What was typed in answer to a question and has not been used yet. It outlasts a reload. */
export class Drafts {
  constructor(private readonly memory: Memory) {}

  for(question: string): string | undefined {
    return this.all.find(([asked]) => asked === question)?.[1];
  }

  /** An empty text takes the draft away. */
  keep(question: string, text: string): void {
    const others = this.all.filter(([asked]) => asked !== question);
    this.memory.update(KEY, text.trim() ? [...others, [question, text] as Draft].slice(-MAX_DRAFTS) : others);
  }

  forget(used: string): void {
    for (const [question, text] of this.all) if (text === used) this.keep(question, "");
  }

  private get all(): Draft[] {
    return this.memory.get(KEY, []);
  }
}
