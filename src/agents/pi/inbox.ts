import { stringOf } from "../../platform/json";
import type { Fetching } from "../inbox";

export const FETCH_EVENT = "fetch_messages";

export const inbox: Fetching = {
  fetchesFor: ({ event, sessionId }) => (event === FETCH_EVENT ? stringOf(sessionId) : undefined),
  isReceipt: ({ type }) => type === "custom_message",
};
