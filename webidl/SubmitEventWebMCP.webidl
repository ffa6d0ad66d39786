// How a page learns that a tool call submitted its form, and answers the call.
partial interface SubmitEvent {
  [Func="ModelContext::is_enabled"]
  readonly attribute boolean agentInvoked;

  [Func="ModelContext::is_enabled", Throws]
  undefined respondWith(Promise<any> response);
};
