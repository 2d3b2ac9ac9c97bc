import { peekJson, writeJson } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import type { Log } from "../../platform/log";
import type { Question } from "../../protocol/question";

export interface StoredQuestions {
  /** Those that were open, each with the ending that it has if the hub ends now. */
  cutShort: Question[];
  ended: Question[];
}

/** Lets the next hub say how each question ended. Nothing can be answered from it, since the askers wait no longer. */
export class QuestionStore {
  constructor(
    private readonly path: string,
    private readonly log: Log,
  ) {}

  load(): StoredQuestions {
    const { cutShort, ended } = fieldsOf(peekJson(this.path));
    return { cutShort: questionsIn(cutShort), ended: questionsIn(ended) };
  }

  save(questions: StoredQuestions): void {
    try {
      writeJson(this.path, { format: 1, ...questions });
    } catch (error) {
      this.log(`Could not save ${this.path}`, error);
    }
  }
}

function questionsIn(list: unknown): Question[] {
  return (Array.isArray(list) ? list : []).filter((one) => {
    const { id, kind, asker, summary, askedAt, cwd, options, ending } = fieldsOf(one);
    const texts = [id, kind, asker, summary, askedAt, cwd, fieldsOf(ending).message];
    return Array.isArray(options) && texts.every((text) => typeof text === "string");
  });
}
