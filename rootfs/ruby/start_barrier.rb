# Holds a Ruby that was started ahead of time until its command is known.

# The caller may have set RUBYOPT, which otherwise loads this.
require_relative "unbuffered"

barrier = ENV.delete("TUCKBOX_START_BARRIER")
libraries = ENV.delete("TUCKBOX_START_TEMPLATE")
return unless barrier || libraries

# Ruby has opened the script already, and has read whatever stood in it at that time. A file of
# the user's may since have taken its place.
open_files = -> { ObjectSpace.each_object(IO).reject(&:closed?).select { |io| io.fileno > 2 } }
script = open_files.call.find { |io| io.is_a?(File) && io.path == $0 }
words_of = ->(text) { text.split("\0", -1)[...-1] }
table_of = ->(variables) { variables.to_h { |assignment| assignment.split("=", 2) } }

if barrier
  workdir, *words = words_of[IO.open(Integer(barrier), "rb", &:read)]
  variables = words.take_while { |word| !word.empty? }
  arguments = words.drop(variables.size + 2)
  Dir.chdir(workdir)
  ENV.update(table_of[variables])
else
  ENV.update("LD_PRELOAD" => nil, "GLIBC_TUNABLES" => nil)
  libraries.split.each { |library| require library }
  abort "a library has left a file open" if (open_files.call - [script]).any?
  own_words = words_of[File.binread("/proc/self/cmdline")].size
  own_gems = Gem.user_dir

  fork # and return once in each run
  ENV.update(table_of[words_of[File.binread("/proc/self/environ")]])
  exit!($stdout.write(ENV["TUCKBOX_START_TRIAL"]) > 0) if ENV.key?("TUCKBOX_START_TRIAL")
  command = words_of[File.binread("/proc/self/cmdline")]
  exec(*command) if File.exist?(own_gems)
  arguments = command.drop(own_words)
end
ARGV.replace(arguments.map { |word| word.force_encoding("locale").freeze })

# Ruby has counted a first line of options as read. Such a script never starts ahead of time.
script.reopen($0) if script && File.binread($0, 2) != "#!"
