# The interpreter of `tuckbox eval ruby`. tuckbox-language(5) has the protocol.

# This file has no local variables at the top, so the code starts with none.
module TuckboxEval
  METHODS = {
    "text/html" => %i[_repr_html_ to_html],
    "text/markdown" => %i[_repr_markdown_],
    "image/svg+xml" => %i[_repr_svg_ to_svg],
    "image/png" => %i[_repr_png_],
    "image/jpeg" => %i[_repr_jpeg_],
    "application/json" => %i[_repr_json_]
  }.freeze

  @frames = []

  class << self
    def frame(kind, data)
      "#{kind} #{data.bytesize}\n".b + data.b
    end

    def describe(value)
      forms = METHODS.filter_map do |media_type, names|
        name = names.find { |candidate| Kernel === value && value.respond_to?(candidate) }
        data = name && value.public_send(name)
        frame(media_type, data.to_s) if data
      end
      @frames << [frame("result", ""), frame("text/plain", value.inspect.to_s), *forms].join
    end

    def report(error)
      lines = (error.backtrace || []).reject { |line| line.start_with?(__FILE__) }
      summary = ["#{error.class}: #{error.message}", *lines.map { |line| "\tfrom #{line}" }]
      @frames << frame("name", error.class.to_s) << frame("message", error.message.to_s)
      @frames << frame("traceback", "#{summary.join("\n")}\n")
    end

    # A `return` at the top of the code would leave this script too.
    def run(source, name)
      value = TOPLEVEL_BINDING.eval(source, name)
    rescue Exception => e
      raise
    ensure
      return value unless e
    end

    def take_turn(replies, token, source, name)
      trap("INT") { raise Interrupt, "the code was interrupted" if @interruptible }
      begin
        @interruptible = true
        replies.write(frame("begin", token))
        $tuckbox_cell = name
        value = run(source, name)
        describe(value) unless nil.equal?(value)
      ensure
        @interruptible = false
      end
      0
    rescue Exception => e
      return 0 if e.is_a?(SystemExit) && e.success?
      raise if e.instance_of?(SignalException)

      report(e)
      1
    end

    def serve
      requests = $stdin.dup.binmode
      replies = File.open(ARGV.shift, "wb").tap { |file| file.sync = true }
      # Code may redirect these, and tuckbox takes their end for the interpreter's.
      @output = [$stdout.dup, $stderr.dup]
      $stdout.sync = true
      own_pid = Process.pid
      $stdin.reopen(File::NULL)
      requests.each_line("\n").with_index(1) do |head, number|
        token, size = head.split(" ")
        source = requests.read(size.to_i).force_encoding(Encoding::UTF_8)
        exit_code = take_turn(replies, token, source, "(cell #{number})")
        [STDOUT, STDERR].each { |stream| stream.flush unless stream.closed? }
        exit!(exit_code) if Process.pid != own_pid
        replies.write(*@frames.slice!(0..), frame("done", exit_code.to_s))
      end
    end
  end
end

# Adds each value to the results of this call.
def self.display(*values)
  values.each { |value| TuckboxEval.describe(value) }
  nil
end

# So that `__FILE__ == $0` holds in each call. To assign $0 would rename the process.
alias $0 $tuckbox_cell
alias $PROGRAM_NAME $tuckbox_cell

TuckboxEval.serve
