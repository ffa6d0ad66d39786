// https://webmachinelearning.github.io/webmcp/#tool
[Exposed=Window, SecureContext, Func="ModelContext::is_enabled"]
interface Tool {
  readonly attribute DOMString name;
  readonly attribute DOMString title;
  readonly attribute DOMString description;
  readonly attribute any inputSchema;
  readonly attribute any outputSchema;
  readonly attribute any annotations;
  readonly attribute USVString origin;
  readonly attribute WindowProxy? source;
};
