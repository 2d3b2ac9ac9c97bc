import * as z from "zod";
import { openTo, personWhoMay, withGrant } from "../access";
import { name, path, promptText, sessionTarget, startWish, terminalSize } from "../fields";
import type { Dialog, Session } from "../session";

const launch = z.object({
  prompt: promptText.optional(),
  size: terminalSize.optional(),
  waitUntilUp: z.boolean().optional(),
});
export type LaunchRequest = z.output<typeof launch>;

const newSession = launch.extend({ agent: name, cwd: path, worktree: z.boolean().optional(), ...startWish.shape });

export const terminalRequests = {
  start: openTo(withGrant("write")).returning<Session>().takes(newSession),
  /** An agent's own flags can lift its permissions. */
  startWithArguments: openTo(personWhoMay("choose a session's model or pass flags to its agent"))
    .returning<Session>()
    .takes(newSession.extend({ model: name.optional(), args: z.array(z.string()).optional() })),
  adopt: openTo(withGrant("write"))
    .returning<Session>()
    .takes(
      launch.extend({
        ...sessionTarget.shape,
        cwd: path.optional(),
        fork: z.boolean().optional(),
        force: z.boolean().optional(),
        /** Wait for the owner to end, for as long as the caller stays connected. */
        wait: z.boolean().optional(),
      }),
    ),
  /** The session with a keeper to attach to: its own, or a new one on the agent's viewer for a background session. */
  attach: openTo(personWhoMay("type into a session"))
    .returning<Session>()
    .takes(sessionTarget.extend({ size: terminalSize.optional() })),
  /** `waiting` if the agent is busy: the prompt is then submitted when its turn ends. `note` says if it is not typed. */
  send: openTo(withGrant("message"))
    .returning<{ waiting: boolean; note?: string }>()
    .takes(sessionTarget.extend({ text: promptText })),
  /** Fails if `send` would be refused now. */
  checkSend: openTo(personWhoMay("type into a session")).returning().takes(sessionTarget),
  /** Takes the user's queued messages back, and returns their whole texts, oldest first. */
  withdraw: openTo(personWhoMay("withdraw the user's messages"))
    .returning<{ withdrawn: string[] }>()
    .takes(sessionTarget),
  dialog: openTo(withGrant("message")).returning<Dialog>().takes(sessionTarget),
  /** With `question`, only if that is still the one on screen. */
  answer: openTo(personWhoMay("answer a session's question"))
    .returning<{ option: string }>()
    .takes(sessionTarget.extend({ option: name, question: z.string().optional() })),
  /** Both return the session as it is afterwards. */
  interrupt: openTo(withGrant("message"))
    .returning<Session & { withdrawn?: string[] }>()
    // Only for a caller that gives the user's queued messages back to them. Otherwise those are sent, with a warning.
    .takes(sessionTarget.extend({ withdraw: z.boolean().optional() })),
  stop: openTo(withGrant("message")).returning<Session>().takes(sessionTarget),
  output: openTo(withGrant("message")).returning<{ text: string }>().takes(sessionTarget),
  /** The user closed its terminal: it ends if nothing would be lost, else `kept` says why it goes on. */
  terminalClosed: openTo(personWhoMay("close a session's terminal"))
    .returning<{ kept?: string }>()
    .takes(sessionTarget),
};
