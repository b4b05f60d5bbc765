// Puts a file into a file field. It comes as bytes, never as a path: a guarded request can then be
// read whole, and the file may be from another machine.
const { byRef, fieldOf, closest, GONE, DISABLED } = deskhand;

const isFileField = (el) => el.localName === "input" && el.type === "file";

async function put(field, { name, type, data }) {
  if (field.matches(":disabled")) return DISABLED;
  const bytes = Uint8Array.fromBase64?.(data) ?? Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
  const transfer = new DataTransfer();
  if (field.multiple) for (const file of field.files) if (file.name !== name) transfer.items.add(file);
  transfer.items.add(new File([bytes], name, { type }));
  field.files = transfer.files;
  deskhand.fireChange(field);
  await deskhand.tick();
  return {};
}

function attach(ref, file) {
  const el = byRef(ref);
  if (!el) return GONE;
  const hidden = el.querySelectorAll("input[type=file]");
  const field = fieldOf(el, isFileField) ?? closest(el, "label")?.control ?? (hidden.length === 1 ? hidden[0] : null);
  return field && isFileField(field) ? put(field, file) : { chooser: true };
}

return { attach, put };
