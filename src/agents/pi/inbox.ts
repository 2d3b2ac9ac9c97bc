import { type Fetching, fetchingSession } from "../inbox";

export const inbox: Fetching = {
  fetchesFor: fetchingSession,
  isReceipt: ({ type }) => type === "custom_message",
};
