# Holds a Ruby that was started ahead of time until its command is known.

# The caller may have set RUBYOPT, which otherwise loads this.
require_relative "unbuffered"

if (barrier = ENV.delete("TUCKBOX_START_BARRIER"))
  # Ruby has opened the script already, and has read whatever stood in it at that time. A file
  # of the user's may since have taken its place.
  script = ObjectSpace.each_object(File).find { |file| !file.closed? && file.path == $0 }

  workdir, *words = IO.open(Integer(barrier), "rb", &:read).split("\0", -1)[...-1]
  variables = words.take_while { |word| !word.empty? }
  Dir.chdir(workdir)
  ENV.update(variables.to_h { |assignment| assignment.split("=", 2) })
  ARGV.replace(words.drop(variables.size + 2).map { |word| word.force_encoding("locale").freeze })

  # Ruby has counted a first line of options as read. Such a script never starts ahead of time.
  script.reopen($0) if script && File.binread($0, 2) != "#!"
end
