# Holds a Ruby that was started ahead of time until its script has been written.

# The caller may have set RUBYOPT, which otherwise loads this.
require_relative "unbuffered"

# Ruby has opened the script already, and has read whatever stood in it at that time. A file
# of the user's may since have taken its place.
script = ObjectSpace.each_object(File).find { |file| !file.closed? && file.path == $0 }

begin
  File.open("/dev/gate", "rb") { |gate| gate.sysread(1) }
rescue Errno::ENOENT, EOFError
  # There is nothing to wait for.
end

# Ruby has counted a first line of options as read. Such a script is never started ahead of time.
script.reopen($0) if script && File.binread($0, 2) != "#!"
