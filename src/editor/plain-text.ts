import * as vscode from "vscode";
import { compact } from "../platform/text";

/** For notifications and input boxes, which turn `[label](command:…)` into a link. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** For quick picks and the status bar, which turn `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

/** A tooltip: a title, then each fact that is known. */
export function factSheet(
  title: string,
  facts: Record<string, string | number | undefined | false>,
): vscode.MarkdownString {
  const sheet = new vscode.MarkdownString();
  // `appendText` leaves an address to become a link, and its spaces unbreakable.
  const escaped = (text: string) =>
    text
      .replace(/[!-/:-@[-`{-~]/g, "\\$&")
      .replace(/\s+/g, " ")
      .trim();
  sheet.appendMarkdown(`**${escaped(title)}**\n\n`);
  for (const [label, value] of Object.entries(facts))
    if (value) sheet.appendMarkdown(`${label}: ${escaped(String(value))}  \n`);
  return sheet;
}

export function usageOf({ tokens, costUsd }: { tokens?: number; costUsd?: number }): string | undefined {
  const amount = tokens && `${compact(tokens)} tokens`;
  const cost = costUsd && (costUsd < 0.01 ? "under $0.01" : `$${costUsd.toFixed(2)}`);
  return [amount, cost].filter(Boolean).join(", ") || undefined;
}
