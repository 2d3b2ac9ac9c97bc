import assert from "node:assert/strict";
import { redact } from "../../src/tasks/run/task-log";

describe("redacting a task's log", () => {
  const filler = "Zx9".repeat(12);

  it("removes the values of secret-like fields, and tokens of well-known shapes", () => {
    const texts = [
      ...[
        `DB_PASSWORD=${filler}`,
        `{"api_key": "two ${filler}"}`,
        `client-secret: ${filler}`,
        `Authorization: Bearer ${filler}`,
      ],
      ...[`sk-ant-${filler}`, `ghp_${filler}`, `xoxb-${filler}`, `AIza${filler}`, `eyJ${filler}.${filler}.${filler}`],
      ...[`https://me:${filler}@example.test`, `-----BEGIN RSA PRIVATE KEY-----\n${filler}\n`],
    ];
    assert.deepEqual(
      texts.filter((text) => redact(`before ${text} after`).includes(filler)),
      [],
    );
  });

  it("leaves ordinary text alone", () => {
    const text = "The tokenizer counts input_tokens: 12 in task-0123456789abcdef0123 at https://example.test:8080/a@b";
    assert.equal(redact(text), text);
  });
});
