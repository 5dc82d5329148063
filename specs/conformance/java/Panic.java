/** What a task or a hook throws when the case tells it to panic. */
@SuppressWarnings("serial")
final class Panic extends RuntimeException {}
