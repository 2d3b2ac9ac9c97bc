// The plugin in OpenCode's server, where a handler that throws fails a prompt or a tool.
import { randomUUID } from "node:crypto";
import { ownEnvironment } from "../../platform/environment";
import { type Fields, fieldsOf } from "../../platform/json";
import { StateFolder } from "../../platform/state-folder";
import { SERVER } from "../own-tools";
import { configFolderIn } from "./folders";
import { serverSettings } from "./launch-settings";
import { ownerFileWriter } from "./owner-files";
import { Activity } from "./plugin/activity";
import type { PluginHooks, PluginInput } from "./plugin/api";
import { Dialogs } from "./plugin/dialogs";
import { Holds } from "./plugin/holds";
import { Line } from "./plugin/line";
import { receiveMessages } from "./plugin/messages";
import { beginTurn, IS_SINGLE_RUN, noteError, noteStatus } from "./plugin/turns";
import { endOfflineStart, yieldToOwnPlugins } from "./plugin-packages";

/** All plugins get the same input, so a second copy finds this on it. */
const IS_ACTIVE = Symbol.for("handbell.opencode.isActive");

function harmless<Values extends unknown[], Result>(handler: (...values: Values) => Result | Promise<Result>) {
  return async (...values: Values) => {
    try {
      return await handler(...values);
    } catch {
      return undefined;
    }
  };
}

export function activate(input: PluginInput & { [IS_ACTIVE]?: true }, stateFolder: string): PluginHooks {
  if (input[IS_ACTIVE]) return {};
  input[IS_ACTIVE] = true;
  endOfflineStart();
  void harmless(yieldToOwnPlugins)(configFolderIn(ownEnvironment()));
  const state = new StateFolder(stateFolder);
  // A server has one of these plugins for each folder that it works in.
  const record = ownerFileWriter(state, randomUUID(), input.directory);
  const line = new Line(state, input, new Activity(input.client, record));
  const [holds, dialogs] = [new Holds(line), new Dialogs(line)];
  const stopReceiving = IS_SINGLE_RUN ? undefined : receiveMessages(line);

  const listeners: Record<string, (properties: Fields) => unknown> = {
    "session.created": ({ info }) => line.activity.noteParent(fieldsOf(info)),
    "session.updated": ({ info }) => line.activity.noteParent(fieldsOf(info)),
    "session.status": (properties) => noteStatus(line, properties),
    "session.error": (properties) => noteError(line, properties),
    "session.idle": ({ sessionID }) => holds.endWaits(String(sessionID)),
    "session.compacted": ({ sessionID }) => line.ask(String(sessionID), "compacted"),
    "permission.asked": (request) => dialogs.openPermission(request),
    "permission.replied": (reply) => dialogs.close(reply, reply.reply === "reject"),
    "question.asked": (request) => dialogs.openQuestion(request),
    "question.replied": (reply) => dialogs.close(reply, false),
    "question.rejected": (reply) => dialogs.close(reply, true),
    "message.part.updated"({ part }) {
      const { callID, state: call } = fieldsOf(part);
      if (/^(completed|error)$/.test(String(fieldsOf(call).status))) dialogs.inputs.delete(String(callID));
    },
  };

  return {
    config: harmless(async (settings) => {
      settings.mcp = { [SERVER]: serverSettings(state), ...settings.mcp };
    }),
    event: async ({ event }) => void harmless(() => listeners[event.type]?.(event.properties))(),
    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      await line.activity.learnParents(sessionID);
      beginTurn(line, sessionID);
      await holds.addToPrompt(sessionID, message, parts);
    }),
    // A title is asked for beside the conversation.
    "chat.params": harmless(({ sessionID, agent }) => (agent === "title" ? undefined : holds.beforeRequest(sessionID))),
    async "tool.execute.before"(call, { args }) {
      dialogs.inputs.set(call.callID, args);
      const reason = await harmless(() => holds.beforeCall(call, args))();
      if (reason) throw new Error(reason);
    },
    "tool.execute.after": harmless((call, result) => holds.addToResult(call, result)),
    dispose: harmless(async () => {
      stopReceiving?.();
      record(undefined);
    }),
  };
}
