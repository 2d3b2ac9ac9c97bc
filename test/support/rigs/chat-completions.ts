import { randomUUID } from "node:crypto";
import { sendEvents, sendJson, type Wire } from "../scripted-model";

const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).flatMap((block) => block.text ?? []).join("\n");

interface Habits {
  /** The prompt in a user's message; nothing if the agent or Handbell wrote all of it. */
  promptIn(text: string): string | undefined;
  /** The answer to a request that is no part of the conversation, such as one for a title. */
  asideTo?(request: { prompts: string[]; tools: string[]; raw: string }): string | undefined;
}

/** OpenAI's chat completions. */
export function chatCompletions({ promptIn, asideTo }: Habits): Wire {
  return {
    read(url, raw) {
      if (url !== "/v1/chat/completions") return undefined;
      const { model, messages, tools: offered = [] } = JSON.parse(raw);
      const prompts = [];
      let results = [];
      for (const { role, content } of messages) {
        const prompt = role === "user" ? promptIn(textOf(content)) : undefined;
        if (role === "tool") results.push(textOf(content));
        if (prompt === undefined) continue;
        prompts.push(prompt);
        results = [];
      }
      const request = { model, raw, prompts, results, tools: offered.map((tool) => tool[tool.type].name) };
      const text = asideTo?.(request);
      return text === undefined ? request : { aside: { text } };
    },

    write(response, reply, raw) {
      if ("status" in reply) return sendJson(response, reply.status, { error: { message: reply.message } });
      const chunk = { id: randomUUID(), object: "chat.completion.chunk", model: JSON.parse(raw).model };
      const asToolCall = ({ name, input }, index) => ({
        index,
        id: `call_${randomUUID().slice(0, 8)}`,
        type: "function",
        function: { name, arguments: JSON.stringify(input) },
      });
      const delta = "text" in reply ? { content: reply.text } : { tool_calls: reply.calls.map(asToolCall) };
      const chunks = [
        { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
        { choices: [{ index: 0, delta: {}, finish_reason: "text" in reply ? "stop" : "tool_calls" }] },
        { choices: [], usage: { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 } },
      ];
      sendEvents(
        response,
        chunks.map((fields): object => ({ ...chunk, ...fields })),
      );
    },
  };
}
